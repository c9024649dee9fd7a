"""The stated limits of an input table, each well above what real files hold."""

LINE_BYTES = 1_000_000
COLUMNS = 10_000
ID_CHARACTERS = 4_096
JSON_DEPTH = 64
# The rows times the columns of a sheet. One that is filled may have more.
SHEET_CELLS = 20_000_000
# A compressed file may unpack to this many times its size, or to UNPACKED_BYTES if that is more.
UNPACKED_RATIO = 200
UNPACKED_BYTES = 100_000_000
# Of one user in an export. A table that is read in stretches holds them in memory at once.
ROWS_OF_ONE_KEY = 20_000_000
