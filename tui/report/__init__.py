"""`luxkit report`: each part gives a section, which is printed and can be saved."""
