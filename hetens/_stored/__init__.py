"""Open what earlier releases stored. Pickles name things in here, so nothing in here moves."""
