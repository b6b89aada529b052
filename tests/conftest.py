import os

# Before any test imports onnxruntime, which would report to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
