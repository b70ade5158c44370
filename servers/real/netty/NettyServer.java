import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.*;
import java.util.concurrent.TimeUnit;

public class NettyServer {
    static final byte[] BODY =
        "Hello from c10k. Every server answers with these same 64 bytes.\n".getBytes();

    static final String WAIT = "/wait/";

    static class Hello extends SimpleChannelInboundHandler<HttpRequest> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpRequest request) {
            if (request.uri().startsWith(WAIT)) {
                long ms = Long.parseLong(request.uri().substring(WAIT.length()));
                context.executor().schedule(() -> answer(context), ms, TimeUnit.MILLISECONDS);
            } else {
                answer(context);
            }
        }

        static void answer(ChannelHandlerContext context) {
            FullHttpResponse reply = new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1, HttpResponseStatus.OK, Unpooled.wrappedBuffer(BODY));
            HttpUtil.setContentLength(reply, BODY.length);
            context.writeAndFlush(reply);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable reset) {
            context.close();
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        new ServerBootstrap()
            .group(new NioEventLoopGroup(1))
            .channel(NioServerSocketChannel.class)
            .childHandler(new ChannelInitializer<Channel>() {
                @Override
                protected void initChannel(Channel channel) {
                    channel.pipeline().addLast(
                        new HttpServerCodec(), new HttpServerKeepAliveHandler(), new Hello());
                }
            })
            .bind(arguments[0], Integer.parseInt(arguments[1]))
            .sync();
    }
}
