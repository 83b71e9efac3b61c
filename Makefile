PYTHON ?= python3
OUT ?= out
# The shell, not make, expands these, so that spaces and quotes in a path stay text.
export INPUT OUT

.PHONY: demo test pythons peer clean

# Inference alone: no torch.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet -e .
	touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/python -m pip install --quiet -e ".[dev]"
	.venv-dev/bin/python -m pip install --quiet --no-deps pysodmetrics  # Its pins would hold NumPy and OpenCV back.
	touch $@

demo: .venv/installed
ifdef INPUT
	.venv/bin/mucosa segment "$$INPUT" -o "$$OUT/segment"
else
	.venv/bin/mucosa demo -o "$$OUT/demo"
endif

test: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports
	OMP_NUM_THREADS=1 .venv-dev/bin/pytest -n 2 --dist worksteal
	$(MAKE) pythons

# A plain install, on the newest Python at hand and on the oldest supported.
pythons: .venv-dev/installed
	UV=.venv-dev/bin/uv .ci/pythons

# Ultralytics is under the AGPL, so the benchmark's peer has an environment of its own.
peer:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install --quiet ultralytics onnx onnxruntime onnxscript openvino

clean:
	rm -rf .venv .venv-dev .venv-peer .venv-python
