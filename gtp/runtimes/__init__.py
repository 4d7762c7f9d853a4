"""What models run on: ONNX Runtime on a CPU, and torch on a GPU."""
