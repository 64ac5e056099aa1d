PYTHON ?= python3
GUEST ?= trixie
BIN := .venv/bin
APT := deploy/apt-install.sh
SERVERS := mosquitto mosquitto-clients python3-gi gir1.2-gst-rtsp-server-1.0 \
	gstreamer1.0-plugins-good glib-networking

.PHONY: setup demo test bench test-system test-floors test-train

setup: .venv/installed

demo: setup
	$(APT) mosquitto
	$(BIN)/kioskd demo

test: .venv/installed-dev
	$(APT) $(SERVERS) chromium systemd git
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 3

bench: .venv/installed-dev
	$(APT) opencv-data mosquitto chromium
	$(BIN)/pip install --editable '.[bench]'
	$(BIN)/python -m compileall -q kioskd
	$(BIN)/python -m bench $(PART)

test-system: .venv/installed-dev
	$(APT) debootstrap debian-archive-keyring e2fsprogs qemu-system-x86
	KIOSKD_GUEST=$(GUEST) $(BIN)/pytest tests/system --verbose --exitfirst -rP

test-floors: .venv/installed-dev
	$(APT) $(SERVERS)
	KIOSKD_FLOORS=1 $(BIN)/pytest tests/floors

test-train: .venv/installed-dev
	$(BIN)/pip install --editable '.[train]'
	KIOSKD_TRAIN=1 $(BIN)/pytest tests/vision/test_*train*.py tests/match/test_network.py

$(BIN)/pip:
	$(APT) python3-venv
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

# systemd-python has no wheel, so it is compiled here.
.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(APT) gcc libc6-dev pkgconf libsystemd-dev python3-dev
	$(BIN)/pip install --editable '.[dev]'
	touch $@ .venv/installed
