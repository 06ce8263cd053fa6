# Put a Spanpulse wheel beside this file first. Of several, the highest version is taken.
FROM python:3.11-slim-bookworm
# The usual build of torch brings gigabytes of CUDA, which training does not use.
RUN pip install --no-cache-dir torch --index-url https://download.pytorch.org/whl/cpu
COPY spanpulse-*.whl /tmp/wheels/
RUN pip download --no-index --no-deps --pre --find-links /tmp/wheels --dest /tmp/highest spanpulse
RUN pip install --no-cache-dir "$(ls /tmp/highest/*.whl)[cloud]"
