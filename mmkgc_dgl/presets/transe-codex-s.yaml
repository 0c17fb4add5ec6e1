model: transe
embedding: {width: 512}
