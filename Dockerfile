FROM python:3.13-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/schemary && /opt/schemary/bin/pip install --no-cache-dir "/source[postgres,kafka,msk,otel,aws,azure,gcp]"

FROM python:3.13-slim
COPY --from=build /opt/schemary /opt/schemary
COPY deploy/healthcheck.py /opt/
# OpenShift runs the image as any user, in group 0.
RUN useradd --uid 10001 --no-create-home schemary && install -d -o schemary -g 0 -m 770 /data
ENV PATH=/opt/schemary/bin:$PATH XDG_DATA_HOME=/data SCHEMARY_HOST=0.0.0.0
USER 10001
VOLUME /data
EXPOSE 8081
HEALTHCHECK --start-period=60s CMD ["python", "/opt/healthcheck.py"]
ENTRYPOINT ["schemary"]
CMD ["serve", "--auth", "basic"]
