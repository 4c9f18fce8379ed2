"""The inner loops of the searches. They see scores, and never the data."""
