"""What becomes of bad records: their counts, the log, and their copies in a dead-letter topic."""
