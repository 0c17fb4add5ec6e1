model: complex
embedding: {width: 1024, n3: 0.05}
training: {label_smoothing: 0.15}
