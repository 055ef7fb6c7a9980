"""What a document needs from the files around it: those that it takes in, its site's macros, and its main file."""
