"""Tables, constraints, scores, graphs and networks: what the searches work on."""
