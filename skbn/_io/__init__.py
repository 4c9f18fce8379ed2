"""Reading and writing files, and the one bridge to pgmpy."""
