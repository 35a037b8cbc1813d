"""The viewer. Models (recording, events, insight, scene) know nothing of the widgets."""
