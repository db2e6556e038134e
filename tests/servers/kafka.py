"""Apache Kafka as a local process: one node that is both broker and controller."""

import secrets
import socket
import subprocess
from pathlib import Path

from tests.servers.certificates import write_certificates
from tests.servers.maven import class_path
from tests.servers.process import HOST, LocalServer, free_port, program

POM = Path(__file__).with_name("pom.xml")
OLD_POM = Path(__file__).with_name("old_kafka") / "pom.xml"

# Session timeouts keep their defaults, so that take-over times hold on an ordinary cluster.
ONE_SMALL_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": (
        "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT,SASL_SSL:SASL_SSL"
    ),
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 4 * 2**20,
    # A killed broker cannot register again until its old session has ended.
    "broker.heartbeat.interval.ms": 250,
    "broker.session.timeout.ms": 4000,
}


def _write_properties(server):
    path = server.folder / "server.properties"
    path.write_text("".join(f"{key}={value}\n" for key, value in server.settings.items()))
    return path


class LocalKafka(LocalServer):
    """`settings` are broker properties. Benchmarks pass `quick_start=False` for the full JIT."""

    def __init__(self, settings=None, *, quick_start=True):
        super().__init__()
        self.address = f"{HOST}:{free_port()}"
        controller = f"{HOST}:{free_port()}"
        self.settings = {
            **ONE_SMALL_NODE,
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            **(settings or {}),
        }
        self._quick_start = quick_start

    def command(self):
        properties = _write_properties(self)
        java = [program("java"), "-cp", f"{class_path(POM)}:{self.folder}", "-XX:-UsePerfData"]
        quick = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        if not (self.folder / "data").exists():
            cluster_id = f"A{secrets.token_urlsafe(16)[1:]}"  # it may not begin with a dash
            format_data = ["kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", properties]
            formatted = subprocess.run([*java, *quick, *format_data], capture_output=True)
            if formatted.returncode:
                raise RuntimeError(f"Kafka did not start: {formatted.stderr[-2000:].decode()}")
        return [*java, *(quick if self._quick_start else ["-Xmx1g"]), "kafka.Kafka", properties]

    def is_ready(self):
        return "Kafka Server started" in self.log


class SecuredKafka(LocalKafka):
    """Also listens at `secure_address`, with TLS and SASL/PLAIN. `address` stays open."""

    username = "inspector"

    def __init__(self, settings=None):
        super().__init__(settings)
        self.secure_address = f"{HOST}:{free_port()}"
        self.password = secrets.token_hex(12)
        self.ca_file, key_and_chain_file = write_certificates(self.folder)
        self.settings["listeners"] += f",SASL_SSL://{self.secure_address}"
        self.settings |= {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": key_and_chain_file,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                "org.apache.kafka.common.security.plain.PlainLoginModule required "
                f'user_{self.username}="{self.password}";'
            ),
        }

    @property
    def client_settings(self):
        """The librdkafka properties that `secure_address` asks for."""
        return {
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": str(self.ca_file),
            "sasl.mechanism": "PLAIN",
            "sasl.username": self.username,
            "sasl.password": self.password,
        }


class ManagedKafka(SecuredKafka):
    """As someone else would run it. `secure_address` also takes unsigned OAuth tokens, and allows
    only what an ACL does. A policy limits the size of messages."""

    def __init__(self):
        super().__init__()
        self.settings |= {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "auto.create.topics.enable": "false",
            "create.topic.policy.class.name": "SizePolicy",
            "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
                'unsecuredLoginStringClaim_sub="broker";'
            ),
        }
        policy = POM.with_name("SizePolicy.java")
        compile_it = [program("javac"), "-proc:none", "-cp", class_path(POM), "-d", self.folder]
        subprocess.run([*compile_it, policy], check=True)


def _old_java(*arguments):
    quick = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
    return [program("java"), "-cp", class_path(OLD_POM), *quick, *map(str, arguments)]


class ZooKeeper(LocalServer):
    def __init__(self):
        super().__init__()
        self.port = free_port()

    def command(self):
        (self.folder / "zoo.cfg").write_text(
            f"dataDir=data\nclientPort={self.port}\nclientPortAddress={HOST}\n"
        )
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return _old_java("-Dzookeeper.admin.enableServer=false", main, "./zoo.cfg")

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


class OldKafka(LocalServer):
    """Kafka 2.7, which has no topic ids."""

    def __init__(self, zookeeper):
        super().__init__()
        self.address = f"{HOST}:{free_port()}"
        small = ("offsets.", "transaction.", "group.", "log.")
        self.settings = {k: v for k, v in ONE_SMALL_NODE.items() if k.startswith(small)} | {
            "broker.id": 0,
            "zookeeper.connect": f"{HOST}:{zookeeper.port}",
            "log.dirs": self.folder / "data",
            "listeners": f"PLAINTEXT://{self.address}",
        }

    def command(self):
        return _old_java("kafka.Kafka", _write_properties(self))

    def is_ready(self):
        return "[KafkaServer id=0] started" in self.log
