"""An analysis made in the workbench, as it is saved and as other programs use it."""
