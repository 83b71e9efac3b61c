"""From annotated pictures to a dataset."""
