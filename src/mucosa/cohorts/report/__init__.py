"""The part of a report that shows the statistics, for either task."""
