"""All that ships in a submission. Runs on Python 3.7 with numpy alone."""
