model: complex
embedding: {width: 1024, n3: 0.01, relation_prediction: 0.1}
training: {label_smoothing: 0.1, learning_rate_decay: 0.05}
