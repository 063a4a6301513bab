"""Users' tables, arrays and archives, in the forms in which they are really saved."""
