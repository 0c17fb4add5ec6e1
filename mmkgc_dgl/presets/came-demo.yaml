# CamE's defaults, which are in config.py and models.yaml.
model: came
