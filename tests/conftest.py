import os

# Before any test imports onnxruntime, which would report to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# As `train` does. Beside a second test process, torch's spinning threads stall each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
