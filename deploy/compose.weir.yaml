# Three processors of the word count, beside the servers of compose.yaml. After ./dev package:
#   docker compose -f deploy/compose.yaml -f deploy/compose.weir.yaml up --build
# Then write to the topic `lines`, and read `counts`, at 127.0.0.1:9092.
services:
  topics:
    image: apache/kafka:4.2.2
    command: [/opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9094", --create,
              --if-not-exists, --topic, lines, --partitions, "8"]
    depends_on:
      kafka: {condition: service_healthy}

  weir:
    build: {context: .., dockerfile: deploy/Dockerfile}
    command:
      - run
      - /etc/weir/wordcount.properties
      - systems.kafka.producer.bootstrap.servers=kafka:9094
      - job.coordinator.zk.connect=zookeeper:2181
      - job.processors.expected=3
    volumes:
      - ../apps/wordcount.properties:/etc/weir/wordcount.properties:ro
    deploy:
      replicas: 3
    restart: on-failure
    stop_grace_period: 25s
    depends_on:
      topics: {condition: service_completed_successfully}
      zookeeper: {condition: service_healthy}
