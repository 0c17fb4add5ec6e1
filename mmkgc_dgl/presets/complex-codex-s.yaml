model: complex
epochs: 32
embedding: {n3: 0.01, relation_prediction: 0.1}
training: {learning_rate: 0.1, learning_rate_decay: 0.0, label_smoothing: 0.1}
