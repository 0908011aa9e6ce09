require "json"

# Speaks lockbench's exec: protocol for adapter.rb. You need not change it.
class Lockbench
  Unsupported = Class.new(StandardError)

  # The results name the version of each loaded gem whose name matches.
  LIBRARIES = /redi|valkey|lock|mutex/i

  def self.serve(lock_class)
    server = new(lock_class, $stdout)
    $stdout = $stderr # A stray puts must not pass for a reply.
    Thread.abort_on_exception = true
    $stdin.each_line { |line| Thread.new { server.answer(JSON.parse(line)) } }
    exit!(0) # lockbench has gone: do not wait for the waiters.
  end

  def initialize(lock_class, replies)
    @lock_class = lock_class
    @replies = replies
    @replies.sync = true
    @leases = {}
    @mutex = Mutex.new
  end

  def answer(request)
    reply = { id: request["id"], status: "ok" }
    begin
      reply.merge!(perform(request) || {})
    rescue StandardError => e
      reply[:status] = e.is_a?(Unsupported) ? "unsupported" : @lock_class.status_of(e)
      reply[:message] = "#{e.class}: #{e.message}".force_encoding("UTF-8").scrub[0, 500]
    end
    @mutex.synchronize { @replies.write("#{JSON.generate(reply)}\n") }
  end

  private

  def perform(request)
    case request["op"]
    when "open"
      raise Unsupported, "this adapter speaks protocol 1" if request["protocol"] != 1

      @lock = @lock_class.new(request["target"])
      { protocol: 1, library: "lockcheck", versions: versions }
    when "acquire"
      lease = @lock.acquire(*request.values_at("key", "ttl_ms", "wait_ms"))
      return { status: "busy" } unless lease

      @mutex.synchronize { @leases[request["id"]] = lease }
      nil
    when "release"
      lease = @mutex.synchronize { @leases.delete(request["lease"]) }
      { status: "not_held" } if @lock.release(lease) == false
    end
  end

  def versions
    gems = Gem.loaded_specs.select { |name, _| LIBRARIES.match?(name) }
    gems.transform_values { |spec| spec.version.to_s }.merge("ruby" => RUBY_VERSION)
  end
end
