#include "kube/certificate.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

enum { DAYS_GOOD = 3650 };

static bool extend(X509 *certificate, int id, const char *value) {
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, id, value);
    bool is_added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return is_added;
}

/* It starts a day ago, for a cluster whose clock is behind. */
static bool sign(X509 *certificate, EVP_PKEY *key, const char *names) {
    X509_NAME *subject = X509_get_subject_name(certificate);
    uint64_t serial;
    return RAND_bytes((uint8_t *)&serial, sizeof serial) == 1 &&
           X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), DAYS_GOOD, 0, NULL) &&
           X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)"tufa", -1, -1,
                                      0) &&
           X509_set_issuer_name(certificate, subject) && X509_set_pubkey(certificate, key) &&
           extend(certificate, NID_subject_alt_name, names) &&
           extend(certificate, NID_ext_key_usage, "serverAuth") &&
           X509_sign(certificate, key, EVP_sha256());
}

static bool take_written(BIO *memory, mem_arena *arena, str *out) {
    char *data;
    out->size = (size_t)BIO_get_mem_data(memory, &data);
    out->data = arena_copy(arena, data, out->size);
    return out->data && BIO_reset(memory) == 1;
}

tufa_status *certificate_make(const char *host, mem_arena *arena, str *certificate, str *key) {
    const char *names = arena_printf(arena, "DNS:%s", host);
    EVP_PKEY *pair = EVP_EC_gen("P-256");
    X509 *made = X509_new();
    BIO *memory = BIO_new(BIO_s_mem());
    bool is_made = names && pair && made && memory && sign(made, pair, names) &&
                   PEM_write_bio_X509(memory, made) && take_written(memory, arena, certificate) &&
                   PEM_write_bio_PrivateKey(memory, pair, NULL, NULL, 0, NULL, NULL) &&
                   take_written(memory, arena, key);
    BIO_free(memory);
    X509_free(made);
    EVP_PKEY_free(pair);
    return is_made ? NULL : status_internal("OpenSSL could not make a certificate for %s", host);
}

tufa_status *certificate_check(str pem) {
    BIO *memory = BIO_new_mem_buf(pem.data, (int)int_min((int64_t)pem.size, INT32_MAX));
    X509 *first = memory ? PEM_read_bio_X509(memory, NULL, NULL, NULL) : NULL;
    bool is_found = first;
    X509_free(first);
    BIO_free(memory);
    REQUIRE(is_found, "it holds no certificate in PEM form");
    REQUIRE(!memmem(pem.data, pem.size, "PRIVATE KEY", strlen("PRIVATE KEY")),
            "it holds a private key, which the manifests would publish");
    return NULL;
}

const char *certificate_base64(str bytes, mem_arena *arena) {
    uint8_t *digits = bytes.size < INT32_MAX / 2 ? arena_alloc(arena, bytes.size / 3 + 2, 4) : NULL;
    if (digits) EVP_EncodeBlock(digits, (const uint8_t *)bytes.data, (int)bytes.size);
    return (const char *)digits;
}
