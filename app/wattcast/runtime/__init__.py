"""Model folders, and the runtimes and devices that run them."""

import os

# ONNX Runtime reports to Microsoft unless this is set before it loads; its own switch comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
