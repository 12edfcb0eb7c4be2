"""What a job shows in TensorBoard, and the event files that hold it."""
