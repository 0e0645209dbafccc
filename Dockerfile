ARG BASE=python:3.13-slim

FROM ${BASE} AS build
COPY pyproject.toml README.md /source/
COPY emulator /source/emulator
COPY pytest_agents_emulator /source/pytest_agents_emulator
RUN python3 -m venv /opt/emulator \
    && /opt/emulator/bin/pip install --no-cache-dir /source \
    && /opt/emulator/bin/pip uninstall -y pip

FROM ${BASE}
COPY --from=build /opt/emulator /opt/emulator
# A new volume takes the owner of the folder at which it is mounted.
RUN mkdir /scenarios && install -d -o 10001 -g 10001 -m 700 /state
ENV PATH=/opt/emulator/bin:$PATH \
    AGENTS_EMULATOR_HOST=0.0.0.0 \
    AGENTS_EMULATOR_PORT=4100 \
    AGENTS_EMULATOR_SCENARIOS=/scenarios
USER 10001:10001
EXPOSE 4100
# The variable is no port if a link to a service of our name has overwritten it.
HEALTHCHECK --interval=2s --timeout=2s --retries=15 CMD ["python3", "-c", "import http.client, os; p = os.environ.get('AGENTS_EMULATOR_PORT', ''); c = http.client.HTTPConnection('127.0.0.1', int(p) if p.isdigit() else 4100); c.request('GET', '/_emulator/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["agents-emulator"]
CMD ["serve"]
