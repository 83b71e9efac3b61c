from itertools import count, islice

import pytest

from mucosa.core.parallel import map_ahead, prefetch

OVERLAPPERS = [prefetch, lambda items: map_ahead(int, items, workers=3)]


@pytest.mark.parametrize("overlapped", OVERLAPPERS)
def test_everything_before_a_failure_arrives_in_order(overlapped):
    def cut_off():
        yield from range(20)
        raise ValueError("cut off")

    seen = []
    with pytest.raises(ValueError, match="cut off"):
        for item in overlapped(cut_off()):
            seen.append(item)
    assert seen == list(range(20))


@pytest.mark.parametrize("overlapped", OVERLAPPERS)
def test_only_a_few_items_are_read_ahead(overlapped):
    endless = count()
    results = overlapped(endless)
    assert list(islice(results, 5)) == list(range(5))
    results.close()
    assert next(endless) < 12
