model: complex
embedding: {n3: 0.05}
training: {learning_rate_decay: 0.05}
