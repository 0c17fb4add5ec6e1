# The defaults in config.py are this preset: a small CamE, chosen on the demo graph's valid part.
model: came
