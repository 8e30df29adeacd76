"""Model files (model_file.py) and cards (card_file.py), and the parts that they are made of."""
