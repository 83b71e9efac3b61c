"""A copy of a result for a co-author. It is written afresh from named fields: no file is ever copied."""
