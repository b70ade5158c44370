import java.io.*;
import java.net.*;

public class VirtualThreads {
    static final byte[] REPLY = ("HTTP/1.1 200 OK\r\nContent-Length: 64\r\n\r\n"
        + "Hello from c10k. Every server answers with these same 64 bytes.\n").getBytes();

    /** Answers at each blank line, which is all the HTTP that a GET needs. */
    static void serve(Socket socket) {
        try (socket) {
            socket.setTcpNoDelay(true);
            InputStream input = new BufferedInputStream(socket.getInputStream(), 512);
            for (int next, lineBytes = 0; (next = input.read()) >= 0;) {
                if (next == '\n' && lineBytes <= 1)
                    socket.getOutputStream().write(REPLY);
                lineBytes = next == '\n' ? 0 : lineBytes + 1;
            }
        } catch (IOException reset) {
            // The client has gone, and so does its thread.
        }
    }

    public static void main(String[] arguments) throws IOException {
        InetAddress host = InetAddress.getByName(arguments[0]);
        try (ServerSocket listener = new ServerSocket(Integer.parseInt(arguments[1]), 65535, host)) {
            while (true) {
                Socket socket = listener.accept();
                Thread.startVirtualThread(() -> serve(socket));
            }
        }
    }
}
