import java.io.*;
import java.net.*;

public class VirtualThreads {
    static final String WAIT = "GET /wait/";
    static final byte[] REPLY = ("HTTP/1.1 200 OK\r\nContent-Length: 64\r\n\r\n"
        + "Hello from c10k. Every server answers with these same 64 bytes.\n").getBytes();

    /** Answers at each blank line, which is all the HTTP that a GET needs. */
    static void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            InputStream input = new BufferedInputStream(socket.getInputStream(), 512);
            for (String line; (line = readLine(input)) != null;) {
                if (line.isBlank())
                    socket.getOutputStream().write(REPLY);
                else if (line.startsWith(WAIT))
                    Thread.sleep(Long.parseLong(line.substring(WAIT.length()).split(" ")[0]));
            }
        } catch (IOException | InterruptedException reset) {
            // The client has gone, and so does its thread.
        }
    }

    /** A BufferedReader would hold 8 KiB for each client. */
    static String readLine(InputStream input) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next; (next = input.read()) != '\n'; line.append((char) next))
            if (next < 0)
                return null;
        return line.toString();
    }

    /** HOST PORT, and then "platform" for a thread of the kernel for each client. */
    public static void main(String[] arguments) throws IOException {
        InetAddress host = InetAddress.getByName(arguments[0]);
        Thread.Builder threads = arguments.length > 2 ? Thread.ofPlatform() : Thread.ofVirtual();
        try (ServerSocket listener = new ServerSocket(Integer.parseInt(arguments[1]), 65535, host)) {
            while (true) {
                Socket socket = listener.accept();
                threads.start(() -> serve(socket));
            }
        }
    }
}
