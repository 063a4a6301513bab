name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's Chromium. Ubuntu's is a snap.
    container: python:3.11-bookworm
    timeout-minutes: 60
    env:
      PIP_NO_CACHE_DIR: "1" # A second copy of torch's wheels would take gigabytes of a small disk.
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run
