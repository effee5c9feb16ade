#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

#include "base/mem.h"

struct net_tls_context {
    pthread_mutex_t lock; /* of `ssl`, to which each session holds a reference */
    SSL_CTX *ssl;
    BIO_METHOD *buffers;
};

struct net_tls_session {
    SSL *ssl;
    str *sealed; /* during a read */
    text *wire;
    bool is_finished;
};

/* ---- Sessions ---- */

static int take_sealed(BIO *bio, char *into, size_t room, size_t *size) {
    str *sealed = ((net_tls_session *)BIO_get_data(bio))->sealed;
    BIO_clear_retry_flags(bio);
    *size = sealed ? (size_t)int_min((int64_t)room, (int64_t)sealed->size) : 0;
    if (!*size) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(into, sealed->data, *size);
    *sealed = str_slice(*sealed, *size, sealed->size);
    return 1;
}

static int give_sealed(BIO *bio, const char *data, size_t size, size_t *written) {
    text *wire = ((net_tls_session *)BIO_get_data(bio))->wire;
    text_append(wire, data, size);
    *written = size;
    return !wire->failed;
}

static long control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

net_tls_session *net_tls_session_new(net_tls_context *context, text *wire) {
    net_tls_session *session = mem_alloc(sizeof *session);
    if (!session) return NULL;
    pthread_mutex_lock(&context->lock);
    *session = (net_tls_session){.ssl = SSL_new(context->ssl), .wire = wire};
    pthread_mutex_unlock(&context->lock);
    BIO *bio = session->ssl ? BIO_new(context->buffers) : NULL;
    if (!bio) {
        net_tls_session_free(session);
        return NULL;
    }
    BIO_set_data(bio, session);
    SSL_set_bio(session->ssl, bio, bio);
    SSL_set_accept_state(session->ssl);
    return session;
}

void net_tls_session_free(net_tls_session *session) {
    if (session) SSL_free(session->ssl);
    mem_free(session);
}

ssize_t net_tls_read(net_tls_session *session, str *sealed, char *plain, size_t room) {
    size_t size;
    ERR_clear_error();
    session->sealed = sealed;
    int has_read = SSL_read_ex(session->ssl, plain, room, &size);
    session->sealed = NULL;
    if (has_read) return (ssize_t)size;
    int why = SSL_get_error(session->ssl, 0);
    if (why == SSL_ERROR_WANT_READ) return 0;
    if (why == SSL_ERROR_ZERO_RETURN) return NET_TLS_CLOSED;
    session->is_finished = true;
    return NET_TLS_FAILED;
}

bool net_tls_write(net_tls_session *session, str plain) {
    size_t written;
    return !session->is_finished && SSL_write_ex(session->ssl, plain.data, plain.size, &written);
}

void net_tls_finish(net_tls_session *session) {
    if (!session->is_finished && SSL_is_init_finished(session->ssl)) SSL_shutdown(session->ssl);
    session->is_finished = true;
}

/* ---- Contexts ---- */

static tufa_status *failure(const char *what) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return status_invalid("%s%s%s", what, reason ? ": " : "", reason ? reason : "");
}

/* OpenSSL would otherwise ask at the terminal. */
static int no_passphrase(char *into, int room, int is_writing, void *context) {
    (void)into, (void)room, (void)is_writing, (void)context;
    return -1;
}

static BIO *reader_of(str pem) {
    return BIO_new_mem_buf(pem.size ? pem.data : "", (int)int_min((int64_t)pem.size, INT32_MAX));
}

typedef bool certificate_user(SSL_CTX *ssl, X509 *certificate, int index);

static bool use_as_own(SSL_CTX *ssl, X509 *certificate, int index) {
    return index ? SSL_CTX_add1_chain_cert(ssl, certificate)
                 : SSL_CTX_use_certificate(ssl, certificate);
}

static bool use_as_authority(SSL_CTX *ssl, X509 *certificate, int index) {
    (void)index;
    return X509_STORE_add_cert(SSL_CTX_get_cert_store(ssl), certificate) &&
           SSL_CTX_add_client_CA(ssl, certificate);
}

/* True if there is at least one, and all are sound. */
static bool use_certificates(SSL_CTX *ssl, str pem, certificate_user *use) {
    BIO *reader = reader_of(pem);
    bool is_sound = reader;
    int count = 0;
    for (X509 *next; is_sound && (next = PEM_read_bio_X509(reader, NULL, no_passphrase, NULL));) {
        is_sound = use(ssl, next, count++);
        X509_free(next);
    }
    BIO_free(reader);
    if (!is_sound || !count || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return false;
    ERR_clear_error();
    return true;
}

static tufa_status *use_key(SSL_CTX *ssl, str pem) {
    BIO *reader = reader_of(pem);
    EVP_PKEY *key = reader ? PEM_read_bio_PrivateKey(reader, NULL, no_passphrase, NULL) : NULL;
    BIO_free(reader);
    if (!key) return failure("the server's key is not a PEM key without a passphrase");
    bool fits = SSL_CTX_use_PrivateKey(ssl, key) && SSL_CTX_check_private_key(ssl);
    EVP_PKEY_free(key);
    return fits ? NULL : failure("the server's key does not belong to its certificate");
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *context) {
    (void)ssl, (void)context;
    static const unsigned char ours[] = "\2h2\10http/1.1\10http/1.0";
    int result = SSL_select_next_proto((unsigned char **)chosen, chosen_size, ours, sizeof ours - 1,
                                       offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static tufa_status *configure(SSL_CTX *ssl, const net_tls *settings) {
    SSL_CTX_set_min_proto_version(ssl, TLS1_2_VERSION);
    SSL_CTX_set_options(ssl, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(ssl, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_alpn_select_cb(ssl, choose_protocol, NULL);
    /* Sessions resume by ticket, which needs a name once clients are verified. */
    SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_session_id_context(ssl, (const unsigned char *)"tufa", 4);
    if (!SSL_CTX_set_cipher_list(ssl, "ECDHE+AESGCM:ECDHE+CHACHA20")) /* as HTTP/2 demands */
        return failure("choosing ciphers");
    if (!use_certificates(ssl, settings->certificate, use_as_own))
        return failure("the server's certificate is not a usable PEM certificate");
    TRY(use_key(ssl, settings->key));
    if (!settings->verify_clients) return NULL;
    if (!use_certificates(ssl, settings->authorities, use_as_authority))
        return failure("verifying clients needs their authority's PEM certificate");
    X509_STORE_set_flags(SSL_CTX_get_cert_store(ssl), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    return NULL;
}

tufa_status *net_tls_context_renew(net_tls_context *context, const net_tls *settings) {
    ERR_clear_error();
    SSL_CTX *spare = SSL_CTX_new(TLS_server_method());
    tufa_status *error = spare ? configure(spare, settings) : failure("starting OpenSSL");
    if (!error) {
        pthread_mutex_lock(&context->lock);
        SSL_CTX *old = context->ssl;
        context->ssl = spare, spare = old;
        pthread_mutex_unlock(&context->lock);
    }
    SSL_CTX_free(spare);
    return error;
}

tufa_status *net_tls_context_new(const net_tls *settings, net_tls_context **out) {
    net_tls_context *context = *out = mem_zalloc(sizeof *context);
    TRY_ALLOC(context);
    pthread_mutex_init(&context->lock, NULL);
    context->buffers = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "tufa");
    if (!context->buffers) return failure("starting OpenSSL");
    BIO_meth_set_read_ex(context->buffers, take_sealed);
    BIO_meth_set_write_ex(context->buffers, give_sealed);
    BIO_meth_set_ctrl(context->buffers, control);
    return net_tls_context_renew(context, settings);
}

void net_tls_context_free(net_tls_context *context) {
    if (!context) return;
    SSL_CTX_free(context->ssl);
    BIO_meth_free(context->buffers);
    mem_free(context);
}
