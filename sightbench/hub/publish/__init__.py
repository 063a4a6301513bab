"""Building our repositories, and uploading them to a Hugging Face Hub."""
