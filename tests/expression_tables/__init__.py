"""Every operator and built-in on every type, as tables of expressions."""

from . import library, mixed_types, one_type, standard_library, tensors

TABLES = {
    table.label: table
    for module in (one_type, mixed_types, library, standard_library, tensors)
    for table in module.tables()
}
