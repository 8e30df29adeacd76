"""Tables: reading them, and encoding them once as cells and a schema.

The path of a value from bytes to a cell:

1. `reading.formats` tells a file's format from its first bytes. That format's module gives a `Source`:
   column names, and batches of Arrow arrays. `values.stored` has made each of them text, numbers or times.
2. In training, `reading.features` decides once what each column holds, with the parsers of `values`.
   It gives the cells, and a `schema.Column` that records what they mean and how the values were written.
3. In predicting, nothing is decided. `column_encoder` reads each value as its `Column` says.

The scikit-learn classes enter at `encoding`. They learn a column from its pandas type, in `frame_columns`,
and predict through the same encoder. Either way, learners get a `table.Table`.

Imports go one way: `reading` uses the modules beside it, and those use `values`.

To add something that belongs to each row, as a weight does, give `Table` a field. `with_row_fields` then
attaches it. To read it from a file too, add an option to `ReadOptions` and a line to `roles.READ_FIELDS`.
"""
