"""A class tournament: checks a folder of submissions, plays them, and writes a site."""
