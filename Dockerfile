# The image that `make image` writes, for those who build with Docker. Keep the two in step.
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /tufa
COPY . .
RUN make && tools/image --root build/bin /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/usr/bin MODEL_BASE_PATH=/models MODEL_NAME=model
EXPOSE 8500 8501
ENTRYPOINT ["/usr/bin/tf_serving_entrypoint.sh"]
