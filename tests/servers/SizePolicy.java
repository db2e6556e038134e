import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses a topic whose messages may be larger than 8 MiB, as some hosted brokers do. */
public class SizePolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        if (Long.parseLong(topic.configs().getOrDefault("max.message.bytes", "0")) > 8 << 20) {
            throw new PolicyViolationException("max.message.bytes is over the limit");
        }
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
