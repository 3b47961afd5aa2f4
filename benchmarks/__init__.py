"""Measurements of Striate beside other tools. Run each as `python -m benchmarks.NAME DATA_FOLDER`."""
