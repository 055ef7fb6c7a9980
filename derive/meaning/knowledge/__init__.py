"""What a document has said so far: declarations, definitions, premises and the uses of its names."""
