import pytest
from hypothesis import given
from hypothesis import strategies as st

from mucosa.core.errors import InputError
from mucosa.training.recipe import built_in_names, load_recipe


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_recipes_load(name):
    recipe = load_recipe(name)
    assert recipe.name == name and recipe.description


def test_a_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfextends = "default"\r\n\r\n[optimiser]\r\nbatch = 4\r\n')
    mine, default = load_recipe(path), load_recipe("default")
    assert (mine.name, mine.optimiser.batch) == ("mine", 4)
    assert (mine.optimiser.rate, mine.augmentation) == (default.optimiser.rate, default.augmentation)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[optimiser]\nbach = 4", "optimiser.bach"),
        ("[optimiser]\nbatch = 1", "optimiser.batch"),
        ("[budget\n", "not valid TOML"),
        ('extends = "other"', "extends"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml: .*{cause}"):
        load_recipe(tmp_path / "mine.toml")


_KEYS = st.sampled_from(["extends", "name", "budget", "budget.epochs", "input.size", "augmentation.zoom"])
_VALUES = st.sampled_from(["1", "-1", "nan", "'default'", "[]", "[1, 2]", "{}", "true", "1979-05-27"])


@given(st.dictionaries(_KEYS, _VALUES))
def test_any_file_is_a_usable_recipe_or_a_named_error(tmp_path_factory, settings):
    path = tmp_path_factory.mktemp("recipe") / "any.toml"
    path.write_text("\n".join(f"{key} = {value}" for key, value in settings.items()))
    try:
        assert load_recipe(path).budget.epochs > 0
    except InputError as error:
        assert error.source == str(path)


def test_a_stored_recipe_outlives_an_upgrade_of_the_one_that_it_extends_but_not_an_edit(tmp_path):
    def written(text):
        (tmp_path / "mine.toml").write_text(text)
        return load_recipe(tmp_path / "mine.toml")

    asked = written('extends = "default"\ninput.size = 64')
    stored = asked.inheriting(optimiser={"rate": 0.123})
    in_format_1 = stored.model_copy(update={"extends": None, "chosen": ()})
    assert stored.stands_for(asked) and in_format_1.stands_for(asked)
    assert not stored.stands_for(asked.changed(budget={"minutes": 5}))
    for edit in ['extends = "default"', 'extends = "yan2023"\ninput.size = 64', "input.size = 64"]:
        assert not stored.stands_for(written(edit))
    assert not in_format_1.stands_for(written('extends = "default"\ninput.size = 96'))
