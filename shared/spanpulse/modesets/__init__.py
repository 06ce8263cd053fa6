"""A structure's modes as a deliverable: named, reviewed, paired with others, saved and read back."""
