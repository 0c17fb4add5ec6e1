"""Tables, the vocabulary, splits and the knowledge graph."""
