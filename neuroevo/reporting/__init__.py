"""Statistics, tables, figures, TensorBoard and reports."""
